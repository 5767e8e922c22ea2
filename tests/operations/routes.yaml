# Every route, with the least role that may call it and a request that works in world.py's fleet.
# `owned` marks a request that names something of the project acme. `status` is given where even a
# permitted caller is refused.

GET /healthz: {role: anyone}
GET /readyz: {role: anyone}
GET /ui/: {role: anyone}
GET /metrics: {role: service}
GET /opennebula: {role: service}
POST /opennebula:
  role: service
  body: {VMS: [{ID: 1, STATE: PENDING, CAPACITY: {CPU: 1.5, MEMORY: 1024, DISK_SIZE: 1}, HOST_IDS: [3, 4], HOST_ID: 5, VM_ATTRIBUTES: {A: b}}]}

# Berth's own API
GET /berth/v1/openapi.json: {role: anyone}
GET /berth/v1/me: {role: reader}
GET /berth/v1/fleet/map: {role: service}
GET /berth/v1/fleet: {role: service}
POST /berth/v1/fleet:
  role: admin
  body:
    hosts:
      - {name: new, resources: {VCPU: {total: 4, allocation_ratio: 2.0}}, traits: [CUSTOM_A], labels: {rack: r9}, children: [{name: gpu, resources: {PGPU: 1}}]}
    flavors: [{name: new, resources: {VCPU: 1}}]
    groups: [{name: new, rules: [{policy: anti-affinity, scope: rack, max: 2}]}]
GET /berth/v1/hosts: {role: service, query: {limit: 2, after: 1, label: "rack=!r9", trait: "!HW_CPU_X86_SHA"}}
GET /berth/v1/hosts/{host}: {role: service}
DELETE /berth/v1/hosts/{host}: {role: admin}
POST /berth/v1/hosts/{host}/enable: {role: admin}
POST /berth/v1/hosts/{host}/disable: {role: admin, body: {reason: fan}}
POST /berth/v1/hosts/{host}/down: {role: admin}
POST /berth/v1/hosts/{host}/up: {role: admin}
POST /berth/v1/sources/{source}:
  role: admin
  body:
    providers: [{id: p, number: 0, name: followed, inventories: {VCPU: {total: 4}}}]
    servers: [{id: s, number: 0, project: a, user: u, allocations: {p: {VCPU: 8}}, demand: {resources: {VCPU: 8}}}]
GET /berth/v1/hosts/{host}/facts: {role: service}
PUT /berth/v1/hosts/{host}/facts: {role: service, body: {cpu_info: {arch: x86_64, features: [avx]}}}
PUT /berth/v1/hosts/{host}/numa: {role: service, body: {nodes: [{node: 0, memory_mb: 4096, dedicated: [[2, 3]], shared: [0], huge_pages: {1GB: 1}}]}}
GET /berth/v1/servers/{server}/libvirt: {role: service, status: 409}
PUT /berth/v1/hosts/{host}/heartbeat: {role: service, body: {interval: 30}}
DELETE /berth/v1/hosts/{host}/heartbeat: {role: service}
POST /berth/v1/cpu-baseline: {role: service, body: {hosts: ["{host}"]}}
POST /berth/v1/trait-rewrites: {role: admin, body: {apply: true}}
GET /berth/v1/quotas: {role: reader}
GET /berth/v1/quotas/{project}: {role: reader, owned: true}
PUT /berth/v1/quotas/{project}: {role: admin, body: {resources: {VCPU: 100, DISK_GB: null}}}
GET /berth/v1/tenant-labels: {role: reader}
PUT /berth/v1/tenant-labels: {role: admin, body: {keys: [rack]}}
GET /berth/v1/flavors: {role: reader}
POST /berth/v1/flavors: {role: admin, body: {name: new, parts: [{resources: {VCPU: 1}}]}}
GET /berth/v1/flavors/{flavor}: {role: reader}
DELETE /berth/v1/flavors/{flavor}: {role: admin}
GET /berth/v1/groups: {role: reader}
POST /berth/v1/groups: {role: member, body: {name: new, rules: [{policy: affinity}]}}
GET /berth/v1/groups/{group}: {role: reader, owned: true}
DELETE /berth/v1/groups/{group}: {role: member, owned: true}
GET /berth/v1/tokens: {role: admin}
POST /berth/v1/tokens: {role: admin, body: {name: new, project: p, role: reader}}
GET /berth/v1/tokens/{token}: {role: admin}
DELETE /berth/v1/tokens/{token}: {role: admin}
GET /berth/v1/servers: {role: reader, query: {name: secret-server, limit: 5}}
POST /berth/v1/servers:
  role: member
  owned: true
  body: &request {name: new, count: 1, flavor: "{flavor}", group: "{group}", partition: a, traits: ["!HW_CPU_X86_MMX"], labels: {rack: "!r9"}, metadata: {a: b}}
POST /berth/v1/explain: {role: reader, owned: true, body: *request}
GET /berth/v1/servers/{server}: {role: reader, owned: true}
DELETE /berth/v1/servers/{server}: {role: member, owned: true}
POST /berth/v1/servers/{server}/move: {role: member, owned: true, body: {}}
POST /berth/v1/servers/{server}/join: {role: member, owned: true, body: {group: "{group}", partition: a}}
POST /berth/v1/servers/{server}/leave: {role: member, owned: true, body: {group: "{group}"}}
GET /berth/v1/decisions: {role: reader}
GET /berth/v1/decisions/{decision}: {role: reader, owned: true}
GET /berth/v1/events: {role: reader, query: {after: 0}}
GET /berth/v1/audit: {role: admin, query: {project: acme}}
GET /berth/v1/capacity: {role: service, query: {by: rack}}
POST /berth/v1/capacity: {role: service, body: {request: {name: x, flavor: "{flavor}"}, by: rack}}
POST /berth/v1/capacity/failures: {role: service, body: {scope: rack, time_limit: 1}}
GET /berth/v1/load: {role: service}
POST /berth/v1/load:
  role: service
  body: {series: [{server: "{server}", step: 300, use: {VCPU: [0.5, 0.7], MEMORY_MB: [300]}}, {host: "{host}", end: 1700000000, use: {VCPU: [1.5]}}]}
GET /berth/v1/hosts/{host}/load: {role: service}
GET /berth/v1/servers/{server}/load: {role: service}
GET /berth/v1/autopilot: {role: service}
POST /berth/v1/autopilot/pause: {role: admin, body: {reason: upgrade}}
POST /berth/v1/autopilot/resume: {role: admin}
PUT /berth/v1/autopilot/turn: {role: admin, body: {holder: one, seconds: 30}}
GET /berth/v1/autopilot/actions: {role: service, query: {limit: 2, before: 9}}
POST /berth/v1/autopilot/actions:
  role: admin
  body: {holder: one, task: rebalance, stage: advised, reason: hot, plan: "1", hosts: [h], moves: [{server: s, name: n, source: a, target: b}]}
GET /berth/v1/plans: {role: service}
POST /berth/v1/plans: {role: admin, body: {kind: drain, names: [r0], scope: rack, time_limit: 1}}
GET /berth/v1/plans/{plan}: {role: service}
DELETE /berth/v1/plans/{plan}: {role: admin}
POST /berth/v1/plans/{plan}/stop: {role: admin}
POST /berth/v1/plans/{plan}/begin: {role: admin, body: {step: 1}}
POST /berth/v1/plans/{plan}/confirm: {role: admin, body: {step: 1, server: "{server}"}, status: 409}
POST /berth/v1/plans/{plan}/abort: {role: admin, body: {reason: none}, status: 409}
POST /berth/v1/placement/explain: {role: service, body: {query: "resources=VCPU:1&required=HW_CPU_X86_AVX"}}
POST /berth/v1/placement/import:
  role: admin
  query: {replace: true}
  body:
    providers: {"{new}": {name: new, inventories: {VCPU: {total: 1}}}}
    consumers: {"{consumer}": {project: p, user: u, allocations: {"{new}": {VCPU: 1}}}}
  status: 409
POST /berth/v1/nova/filter:
  role: service
  body: {instance: "{consumer}", group: {id: "{new}", name: g, project: p, user: u, policy: anti-affinity, members: []}}
PUT /berth/v1/nova/groups/{group}/scope: {role: service, body: {scope: rack}, status: 404}
GET /berth/v1/sources: {role: reader}
GET /berth/v1/report: {role: service, query: {scope: rack, time_limit: 1}}
GET /berth/v1/doctor: {role: admin}
GET /berth/v1/nova/settings: {role: service}
PUT /berth/v1/nova/settings: {role: admin, body: {enabled_filters: [ComputeFilter]}}
POST /berth/v1/sources/{source}/refusals: {role: admin, body: {server: "{server}", host: "{host}"}, status: 404}
POST /berth/v1/nova/sync:
  role: admin
  body: {aggregates: [{id: "{new}", name: a, metadata: {k: v}, hosts: [h]}], nodes: [{id: "{host}", host: h}], groups: []}

# Placement
GET /: {role: anyone}
GET /resource_providers: {role: service, query: {resources: "VCPU:1", required: "!HW_CPU_X86_MMX", member_of: "{aggregate}", in_tree: "{host}"}}
POST /resource_providers: {role: service, body: {name: new, uuid: "{new}", parent_provider_uuid: "{host}"}}
GET /resource_providers/{host}: {role: service}
PUT /resource_providers/{host}: {role: service, body: {name: renamed}}
DELETE /resource_providers/{host}: {role: service}
GET /resource_providers/{host}/inventories: {role: service}
POST /resource_providers/{host}/inventories: {role: service, body: {resource_class: PGPU, total: 1}}
PUT /resource_providers/{host}/inventories:
  role: service
  body: &inventories {resource_provider_generation: 1, inventories: {VCPU: {total: 4, reserved: 1, allocation_ratio: 1.5, step_size: 1}}}
DELETE /resource_providers/{host}/inventories: {role: service}
GET /resource_providers/{host}/inventories/{class}: {role: service}
PUT /resource_providers/{host}/inventories/{class}: {role: service, body: {resource_provider_generation: 1, total: 4}}
DELETE /resource_providers/{host}/inventories/{class}: {role: service}
GET /resource_providers/{host}/aggregates: {role: service}
PUT /resource_providers/{host}/aggregates: {role: service, body: {resource_provider_generation: 1, aggregates: ["{new}"]}}
GET /resource_providers/{host}/traits: {role: service}
PUT /resource_providers/{host}/traits: {role: service, body: {resource_provider_generation: 1, traits: [HW_CPU_X86_AVX]}}
DELETE /resource_providers/{host}/traits: {role: service}
GET /resource_providers/{host}/allocations: {role: service}
GET /resource_providers/{host}/usages: {role: service}
GET /resource_classes: {role: service}
POST /resource_classes: {role: service, body: {name: CUSTOM_NEW}}
GET /resource_classes/{custom}: {role: service}
PUT /resource_classes/{custom}: {role: service}
DELETE /resource_classes/{custom}: {role: service}
GET /traits: {role: service, query: {name: "startswith:CUSTOM", associated: "true"}}
GET /traits/{custom}: {role: service}
PUT /traits/{custom}: {role: service}
DELETE /traits/{custom}: {role: service}
GET /allocations/{consumer}: {role: service}
PUT /allocations/{consumer}:
  role: service
  body: &claim {allocations: {"{host}": {resources: {VCPU: 1}}}, consumer_generation: 1, consumer_type: INSTANCE, project_id: p, user_id: u}
DELETE /allocations/{consumer}: {role: service}
POST /allocations: {role: service, body: {"{consumer}": *claim}}
POST /reshaper: {role: service only, body: {inventories: {"{host}": *inventories}, allocations: {"{consumer}": *claim}}}
GET /allocation_candidates:
  role: service
  query: {resources: "VCPU:1", resources_A: "VCPU:1", required_A: "!HW_CPU_X86_MMX", same_subtree: _A, group_policy: none, root_required: "!HW_CPU_X86_SSE", member_of: "in:{aggregate}", limit: 5}
GET /usages: {role: reader, owned: true, query: {project_id: acme, consumer_type: all}}

# Nova, identity and image
GET /v2.1: {role: anyone}
GET /identity: {role: anyone}
GET /identity/v3: {role: anyone}
POST /identity/v3/auth/tokens:
  role: anyone
  body: {auth: {identity: {password: {user: {name: u, password: "{secret}"}}}, scope: {project: {name: acme}}}}
GET /identity/v3/projects/{project}: {role: reader, owned: true}
GET /image: {role: anyone}
GET /image/versions: {role: anyone}
GET /image/v2/images: {role: reader, query: {name: any}}
POST /image/v2/images: {role: admin, body: {name: new, min_ram: 1, hw_cpu_policy: shared}}
PATCH /image/v2/images/{image}: {role: admin, body: [{op: add, path: /os_type, value: linux}]}
DELETE /image/v2/images/{image}: {role: admin}
PUT /image/v2/images/{image}/file: {role: reader}
GET /image/v2/images/{new}: {role: reader}
GET /v2.1/flavors: {role: reader, query: {limit: 1, minRam: 0, is_public: None}}
GET /v2.1/flavors/detail: {role: reader, query: {marker: "{flavor}"}}
POST /v2.1/flavors: {role: admin, body: {flavor: {name: new, id: "7", vcpus: 1, ram: 1, disk: 0, swap: 0}}}
GET /v2.1/flavors/{flavor}: {role: reader}
PUT /v2.1/flavors/{flavor}: {role: admin, body: {flavor: {description: new}}}
DELETE /v2.1/flavors/{flavor}: {role: admin}
GET /v2.1/flavors/{flavor}/os-extra_specs: {role: reader}
POST /v2.1/flavors/{flavor}/os-extra_specs:
  role: admin
  body: {extra_specs: {"trait:HW_CPU_X86_AVX": required, "resources1:VCPU": "1", "capabilities:cpu_info:features": <all-in> avx, "aggregate_instance_extra_specs:rack": <or> r0}}
GET /v2.1/flavors/{flavor}/os-extra_specs/{key}: {role: reader}
PUT /v2.1/flavors/{flavor}/os-extra_specs/{key}: {role: admin, body: {"{key}": new}}
DELETE /v2.1/flavors/{flavor}/os-extra_specs/{key}: {role: admin}
GET /v2.1/flavors/{flavor}/os-flavor-access: {role: reader, status: 404}
POST /v2.1/flavors/{flavor}/action: {role: admin, body: {addTenantAccess: {tenant: p}}, status: 409}
GET /v2.1/os-aggregates: {role: service}
POST /v2.1/os-aggregates: {role: admin, body: {aggregate: {name: new, availability_zone: z}}}
GET /v2.1/os-aggregates/{number}: {role: service}
PUT /v2.1/os-aggregates/{number}: {role: admin, body: {aggregate: {name: new}}}
DELETE /v2.1/os-aggregates/{number}: {role: admin}
POST /v2.1/os-aggregates/{number}/action: {role: admin, body: {set_metadata: {metadata: {k: v}}}}
GET /v2.1/os-networks/{new}: {role: reader}
GET /v2.1/os-security-groups/{new}: {role: reader}
GET /v2.1/os-availability-zone: {role: reader}
GET /v2.1/os-availability-zone/detail: {role: service}
GET /v2.1/os-hypervisors: {role: service, query: {with_servers: "True"}}
GET /v2.1/os-hypervisors/detail: {role: service, query: {hypervisor_hostname_pattern: r0}}
GET /v2.1/os-hypervisors/statistics: {role: service}
GET /v2.1/os-hypervisors/{host}: {role: service}
GET /v2.1/os-hypervisors/{host}/uptime: {role: service, status: 501}
GET /v2.1/os-hypervisors/{node}/search: {role: service, version: "2.1"}
GET /v2.1/os-hypervisors/{node}/servers: {role: service, version: "2.1"}
GET /v2.1/os-services: {role: service}
PUT /v2.1/os-services/{host}: {role: admin, body: {status: disabled, disabled_reason: fan}}
GET /v2.1/servers/{server}/os-security-groups: {role: reader, owned: true}
GET /v2.1/os-server-groups: {role: reader, query: {all_projects: "True", offset: 0}}
POST /v2.1/os-server-groups: {role: member, body: {server_group: {name: new, policy: anti-affinity, rules: {scope: rack, max_server_per_host: "2"}}}}
GET /v2.1/os-server-groups/{group}: {role: reader, owned: true}
DELETE /v2.1/os-server-groups/{group}: {role: member, owned: true}
GET /v2.1/servers: {role: reader, query: {name: secret, status: ACTIVE, limit: 5}}
GET /v2.1/servers/detail: {role: reader, query: {deleted: "False"}}
POST /v2.1/servers:
  role: member
  owned: true
  body: {server: {name: new, flavorRef: "{flavor}", imageRef: "{new}", min_count: 1, max_count: 2, networks: auto, metadata: {a: b}}, "os:scheduler_hints": {group: "{group}"}}
GET /v2.1/servers/{server}: {role: reader, owned: true}
PUT /v2.1/servers/{server}: {role: member, owned: true, body: {server: {name: new}}}
DELETE /v2.1/servers/{server}: {role: member, owned: true}
GET /v2.1/servers/{server}/metadata: {role: reader, owned: true}
POST /v2.1/servers/{server}/metadata: {role: member, owned: true, body: {metadata: {a: b}}}
DELETE /v2.1/servers/{server}/metadata/{key}: {role: member, owned: true}
POST /v2.1/servers/{server}/action: {role: member, owned: true, body: {resize: {flavorRef: "{flavor}"}}}

# Mogan
GET /v1: {role: anyone}
GET /v1/nodes: {role: service}
GET /v1/availability_zones: {role: reader}
GET /v1/aggregates: {role: service}
POST /v1/aggregates: {role: admin, body: {name: new, metadata: {affinity_zone: z}}}
GET /v1/aggregates/{aggregate}: {role: service}
PATCH /v1/aggregates/{aggregate}: {role: admin, body: [{op: add, path: /metadata/k, value: v}]}
DELETE /v1/aggregates/{aggregate}: {role: admin}
GET /v1/aggregates/{aggregate}/nodes: {role: service}
POST /v1/aggregates/{aggregate}/nodes: {role: admin, body: {node: "{node}"}}
DELETE /v1/aggregates/{aggregate}/nodes/{node}: {role: admin}
GET /v1/flavors: {role: reader}
POST /v1/flavors: {role: admin, body: {name: new, description: d, resources: {CUSTOM_SPARE: 1}, resource_aggregates: {rack: r0}}}
GET /v1/flavors/{flavor}: {role: reader}
PATCH /v1/flavors/{flavor}: {role: admin, body: [{op: replace, path: /disabled, value: true}]}
DELETE /v1/flavors/{flavor}: {role: admin}
GET /v1/flavors/{flavor}/access: {role: service, status: 404}
POST /v1/flavors/{flavor}/access: {role: admin, body: {tenant_id: p}, status: 404}
DELETE /v1/flavors/{flavor}/access/{project}: {role: admin, status: 404}
GET /v1/server_groups: {role: reader, query: {all_tenants: "true"}}
POST /v1/server_groups: {role: member, body: {name: new, policies: [affinity]}}
GET /v1/server_groups/{group}: {role: reader, owned: true}
DELETE /v1/server_groups/{group}: {role: member, owned: true}
GET /v1/servers: {role: reader, query: {sort_key: name, sort_dir: desc, fields: "uuid,name"}}
GET /v1/servers/detail: {role: reader, query: {limit: 1}}
POST /v1/servers:
  role: member
  owned: true
  body: {server: {name: new, image_uuid: "{new}", flavor_uuid: "{flavor}", networks: [{net_id: "{new}"}], max_count: 2}, scheduler_hints: {group: "{group}"}}
GET /v1/servers/{server}: {role: reader, owned: true}
DELETE /v1/servers/{server}: {role: member, owned: true}
