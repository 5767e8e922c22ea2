# The fleet of `berth demo`: four racks, the last of them older.
hosts:
  - &current
    name: n1
    resources: {VCPU: {total: 32, allocation_ratio: 2}, MEMORY_MB: 262144}
    traits: [HW_CPU_X86_AVX, HW_CPU_X86_AVX2]
    labels: {affinity_zone: rack-1}
  - {<<: *current, name: n2}
  - {<<: *current, name: n3}
  - {<<: *current, name: n4, labels: {affinity_zone: rack-2}}
  - {<<: *current, name: n5, labels: {affinity_zone: rack-2}}
  - {<<: *current, name: n6, labels: {affinity_zone: rack-2}}
  - {<<: *current, name: n7, labels: {affinity_zone: rack-3}}
  - {<<: *current, name: n8, labels: {affinity_zone: rack-3}}
  - {<<: *current, name: n9, labels: {affinity_zone: rack-3}}
  - name: n10
    resources: {VCPU: 16, MEMORY_MB: {total: 32768, reserved: 2048}}
    traits: [HW_CPU_X86_AVX, HW_CPU_X86_AVX2]
    labels: {affinity_zone: rack-4}
  - &old
    name: n11
    resources: {VCPU: 24, MEMORY_MB: 131072}
    traits: [HW_CPU_X86_AVX]
    labels: {affinity_zone: rack-4}
  - {<<: *old, name: n12}

flavors:
  - {name: web.small, resources: {VCPU: 2, MEMORY_MB: 4096}}
  - {name: db.large, resources: {VCPU: 8, MEMORY_MB: 32768}, traits: [HW_CPU_X86_AVX2]}

groups:
  - name: db
    rules: [{policy: anti-affinity, scope: affinity_zone}]
