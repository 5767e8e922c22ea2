"""A fake OpenNebula's state as XML, with every field that the schemas require."""

import base64
import time
from xml.sax.saxutils import escape

from tests.support.opennebula.world import usage


def tag(name, content):
    """A dict gives child elements, a list repeats the element, and bytes are ready markup."""
    if isinstance(content, list):
        return "".join([tag(name, item) for item in content])
    if isinstance(content, dict):
        inner = "".join([tag(key, value) for key, value in content.items()])
    elif isinstance(content, str):
        inner = escape(content) if "]]>" in content else content and f"<![CDATA[{content}]]>"
    else:
        inner = content.decode() if isinstance(content, bytes) else content
    return f"<{name}>{inner}</{name}>"


def _ids(numbers):
    return "".join([f"<ID>{number}</ID>" for number in numbers]).encode()


def _zeros(names):
    return dict.fromkeys(names.split(), 0)


def _blanks(names):
    return dict.fromkeys(names.split(), "")


def _head(number, name, owner=0):
    rights = {f"{who}_{right}": 0 for who in ("OWNER", "GROUP", "OTHER") for right in "UMA"}
    names = {"UNAME": f"user{owner}", "GNAME": "users", "NAME": name}
    return {"ID": number, "UID": owner, "GID": 1, **names, "PERMISSIONS": rights}


def _device(slot, vendor, device, kind, vm):
    return {
        **_blanks("ADDRESS BUS"),
        "CLASS": kind,
        "CLASS_NAME": "",
        "DEVICE": device,
        **_blanks("DEVICE_NAME DOMAIN FUNCTION IFNAME NUMA_NODE"),
        "SHORT_ADDRESS": f"{slot:02x}:00.0",
        **_blanks("SLOT SRIOV TYPE"),
        "VENDOR": vendor,
        "VENDOR_NAME": "",
        "VMID": vm,
    }


def _node(host, number):
    cores, first = [], number * host.free_threads
    for start in range(first, first + host.free_threads, host.threads_per_core):
        threads = range(start, start + host.threads_per_core)
        cpus = ",".join(f"{thread}:{host.pinned.get(thread, -1)}" for thread in threads)
        free = sum(thread not in host.pinned for thread in threads)
        cores.append({"CPUS": cpus, "DEDICATED": "NO", "FREE": free, "ID": start})
    return {
        "CORE": cores,
        "HUGEPAGE": {"PAGES": host.huge_pages, "SIZE": 2048, "USAGE": 0},
        "MEMORY": {"DISTANCE": "0", "TOTAL": host.memory // host.nodes, "USAGE": 0},
        "NODE_ID": number,
    }


def _host(host, vms):
    cpu, memory = usage(vms)
    disks = [
        {"FREE_MB": free, "ID": store, "TOTAL_MB": free, "USED_MB": 0}
        for store, free in host.local_disks.items()
    ]
    return {
        "ID": host.id,
        "NAME": f"node{host.id}",
        "STATE": host.state,
        "PREV_STATE": host.state,
        "IM_MAD": "kvm",
        "VM_MAD": "kvm",
        "CLUSTER_ID": host.cluster,
        "CLUSTER": f"cluster{host.cluster}",
        "HOST_SHARE": {
            "MEM_USAGE": memory,
            "CPU_USAGE": cpu,
            "TOTAL_MEM": host.memory,
            "TOTAL_CPU": host.hardware_cpu or host.cpu,
            "MAX_MEM": host.memory,
            "MAX_CPU": host.cpu,
            "RUNNING_VMS": len(vms),
            "VMS_THREAD": 1,
            "DATASTORES": {
                "DISK_USAGE": 0,
                "DS": disks,
                **dict.fromkeys(["FREE_DISK", "MAX_DISK"], host.free_disk),
                "USED_DISK": 0,
            },
            "PCI_DEVICES": {"PCI": [_device(slot, *pci) for slot, pci in enumerate(host.pci)]},
            "NUMA_NODES": {"NODE": [_node(host, number) for number in range(host.nodes)]},
        },
        "VMS": _ids(vm.id for vm in vms),
        "TEMPLATE": {"ARCH": "x86_64", "HYPERVISOR": "kvm", **host.template},
        "MONITORING": {"CAPACITY": host.monitoring} if host.monitoring else {},
    }


def _vm(vm, roles):
    state = vm.state or (1 if vm.host is None else 3)
    latest = vm.last_host if vm.host is None else vm.host
    history = {
        "OID": vm.id,
        "SEQ": 0,
        "HOSTNAME": f"node{latest}",
        "HID": latest,
        **_zeros("CID STIME ETIME"),
        **_blanks("VM_MAD TM_MAD"),
        "DS_ID": vm.datastore,
        **_zeros("PLAN_ID ACTION_ID PSTIME PETIME RSTIME RETIME ESTIME EETIME"),
        "ACTION": vm.last_action,
        **_zeros("UID GID"),
        "REQUEST_ID": "-1",
    }
    template = {
        "CPU": str(vm.cpu),
        "DISK": {"CLONE": "YES", "CLONE_TARGET": "SYSTEM", "DATASTORE_ID": 1, "SIZE": vm.disk},
        "MEMORY": str(vm.memory),
        "NIC": [{"NETWORK_MODE": "auto", "NIC_ID": nic} for nic in vm.auto_nics],
        "TM_MAD_SYSTEM": "shared",
        "VMGROUP": roles.get(vm.id, []),
        "VMID": str(vm.id),
        **vm.template,
    }
    return {
        **_head(vm.id, f"vm{vm.id}", vm.owner),
        "LAST_POLL": 0,
        "STATE": state,
        "LCM_STATE": 0 if state != 3 else 2 if vm.booting else 3 if vm.leaving is None else 4,
        **_zeros("PREV_STATE PREV_LCM_STATE"),
        "RESCHED": int(vm.resched),
        **_zeros("STIME ETIME"),
        "DEPLOY_ID": "",
        "MONITORING": vm.monitoring,
        "SCHED_ACTIONS": "",
        "TEMPLATE": dict(sorted(template.items())),
        "USER_TEMPLATE": vm.attributes,
        "HISTORY_RECORDS": {"HISTORY": [] if latest is None else history},
        "BACKUPS": _blanks("BACKUP_CONFIG BACKUP_IDS"),
    }


def _group(group):
    roles = []
    for number, (name, role) in enumerate(group.roles.items()):
        fields = {
            key: value if key == "POLICY" else ",".join(map(str, value))
            for key, value in role.items()
        }
        roles.append(dict(sorted({**fields, "ID": number, "NAME": name}.items())))
    return {
        **_head(group.id, f"group{group.id}"),
        "ROLES": {"ROLE": roles},
        "TEMPLATE": {"AFFINED": group.affined, "ANTI_AFFINED": group.anti_affined},
    }


def _datastore(store):
    return {
        **_head(store.id, f"store{store.id}"),
        **_blanks("DS_MAD TM_MAD BASE_PATH"),
        "TYPE": store.type,
        "DISK_TYPE": 0,
        "STATE": store.state,
        "CLUSTERS": _ids(store.clusters),
        "TOTAL_MB": store.free,
        "FREE_MB": store.free,
        "USED_MB": 0,
        "IMAGES": "",
        "TEMPLATE": {"SHARED": "YES" if store.shared else "NO", **store.template},
    }


def _network(network):
    addresses = {"AR_ID": 0, "MAC": "", "NEXT_INDEX": 0, "SIZE": network.size, "TYPE": "IP4"}
    return {
        **_head(network.id, f"net{network.id}"),
        "CLUSTERS": _ids(network.clusters),
        "BRIDGE": "br0",
        "STATE": 1,
        "PREV_STATE": 1,
        **_blanks("PARENT_NETWORK_ID TEMPLATE_ID VN_MAD PHYDEV"),
        **_zeros("VLAN_ID_AUTOMATIC OUTER_VLAN_ID_AUTOMATIC"),
        "USED_LEASES": network.used,
        **_blanks("VROUTERS UPDATED_VMS OUTDATED_VMS UPDATING_VMS ERROR_VMS"),
        "TEMPLATE": network.template,
        "AR_POOL": {"AR": {**addresses, "USED_LEASES": network.used}},
    }


def host_pool(world, only=None, *, cluster_templates=False):
    """Readings come only in a driver's input, which has `only` some hosts and VMs."""
    residents, hosts = world.residents(), []
    for host in world.hosts.values():
        if only is None or host.id in only:
            hosts.append(_host(host, residents[host.id]))
            if only is None:
                hosts[-1]["MONITORING"] = {}
            if cluster_templates:
                hosts[-1]["CLUSTER_TEMPLATE"] = world.clusters.get(host.cluster, {})
    return tag("HOST_POOL", {"HOST": hosts})


def vm_pool(world, only=None):
    roles = {
        vm: {"ROLE": name, "VMGROUP_ID": group.id}
        for group in world.groups
        for name, role in group.roles.items()
        for vm in role["VMS"]
    }
    newest_first = sorted(world.vms, reverse=only is None)
    vms = [_vm(world.vms[vm], roles) for vm in newest_first if only is None or vm in only]
    return tag("VM_POOL", {"VM": vms if only else [vm | {"MONITORING": {}} for vm in vms]})


def group_pool(world):
    return tag("VM_GROUP_POOL", {"VM_GROUP": list(map(_group, world.groups))})


def _monitoring(readings):
    stamp = {"TIMESTAMP": int(time.time()) // 60 * 60}
    records = [{**stamp, "ID": number, **reading} for number, reading in readings.items()]
    return tag("MONITORING_DATA", {"MONITORING": records})


def host_monitoring(world):
    hosts = world.hosts.values()
    return _monitoring(
        {host.id: {"CAPACITY": host.monitoring} for host in hosts if host.monitoring}
    )


def vm_monitoring(world):
    return _monitoring({vm.id: vm.monitoring for vm in world.vms.values() if vm.monitoring})


def datastore_pool(world):
    return tag("DATASTORE_POOL", {"DATASTORE": list(map(_datastore, world.datastores))})


def _cluster(number, template):
    lists = _blanks("HOSTS DATASTORES VNETS")
    return {"ID": number, "NAME": f"cluster{number}", **lists, "TEMPLATE": template}


def cluster_pool(world, only=None):
    clusters = [_cluster(*item) for item in world.clusters.items() if not only or item[0] in only]
    return tag("CLUSTER_POOL", {"CLUSTER": clusters})


def cluster_info(world, number):
    """Only this reply shows a cluster's plan."""
    cluster = _cluster(number, world.clusters[number])
    if plan := world.plans.get(number):
        actions = [
            {"ID": index, "VM_ID": action.vm, "STATE": action.state, "OPERATION": action.operation}
            | {"HOST_ID": action.host, "DS_ID": 0, "TIMESTAMP": 0}
            for index, action in enumerate(plan.actions)
        ]
        cluster["PLAN"] = {"ID": number, "STATE": plan.state, "ACTION": actions}
    return tag("CLUSTER", cluster)


def driver_document(world, cluster=None, *, strict=False):
    """The input of `place`, or of `optimize` for a cluster. It leaves out what oned leaves out.

    Real traffic departs from the schemas in two places; `strict` follows the schemas.
    """
    if cluster is None:
        subjects = [vm for vm in world.vms.values() if vm.waiting]
    else:
        placed = (vm for vm in world.vms.values() if vm.host is not None)
        subjects = [vm for vm in placed if world.hosts[vm.host].cluster == cluster]
    vms, hosts, requirements = {vm.id for vm in subjects}, set(), []
    for group in world.groups:
        if not vms.isdisjoint(group.members()):
            vms |= group.members()
    for vm in subjects:
        allowed = world.allowed_hosts(vm)
        allowed = [host for host in allowed if cluster in (None, world.hosts[host].cluster)]
        hosts.update(allowed)
        stores = vm.datastores or [store.id for store in world.datastores if store.type == 1]
        nics = [{"ID": nic, "VNETS": _ids(networks)} for nic, networks in vm.auto_nics.items()]
        rest = [("DATASTORES", _ids(stores)), ("NIC", nics)][:: -1 if strict else 1]
        requirements.append({"ID": vm.id, "HOSTS": _ids(allowed), **dict(rest)})
    pools = (
        vm_pool(world, vms),
        host_pool(world, hosts, cluster_templates=not strict),
        datastore_pool(world),
        tag("VNET_POOL", {"VNET": list(map(_network, world.networks))}),
        group_pool(world),
        cluster_pool(world, [cluster]),
        tag("REQUIREMENTS", {"VM": requirements}),
    )
    return tag("SCHEDULER_DRIVER_ACTION", "".join(pools).encode())


def driver_input(world, cluster=None):
    return base64.b64encode(driver_document(world, cluster).encode())
