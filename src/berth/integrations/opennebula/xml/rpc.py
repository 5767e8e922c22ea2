"""Reading a whole OpenNebula over XML-RPC. Berth makes no call that changes anything."""

import os
import xmlrpc.client
from pathlib import Path

from msgspec.structs import replace

from berth.http import CallFailed, Endpoint
from berth.integrations.opennebula.cloud import Cloud, MeasuredUse
from berth.integrations.opennebula.xml.documents import (
    MAX_DOCUMENT_BYTES,
    Element,
    Fields,
    children,
    parse,
)
from berth.integrations.opennebula.xml.monitoring import host_usage, usage_by_id, vm_usage
from berth.integrations.opennebula.xml.pools import read_cloud, read_plan
from berth.model.errors import Invalid, Unavailable

_TIMEOUT = 120
_EVERYONES, _ANY, _LATEST = -2, -1, 0


class Frontend:
    """An OpenNebula's XML-RPC API.

    `auth_file` holds user:password. The default is the file that OpenNebula's own tools read.
    """

    def __init__(self, url: str, auth_file: Path | str | None = None) -> None:
        self._auth_file = Path(auth_file or os.environ.get("ONE_AUTH") or "~/.one/one_auth")
        self._endpoint = Endpoint(
            url,
            "--opennebula-url",
            headers={"Content-Type": "text/xml"},
            timeout=_TIMEOUT,
            max_reply_bytes=MAX_DOCUMENT_BYTES,
        )
        self._session()

    def read(self, *, plans: bool = False) -> Cloud:
        """Read the pools and, if asked, each cluster's plan, which only OpenNebula 7 has.

        A plan or the datastores may be beyond the user's rights. That is a fault, not a failure.
        """
        faults = []
        pools = [self._fetch("CLUSTER_POOL", "one.clusterpool.info")]
        # Plans go first and hosts last, so that a move which ends meanwhile shows in one of them.
        cluster_plans = {}
        for cluster in map(Fields, children(pools[0], "CLUSTER") if plans else []):
            try:
                id_ = cluster.id()
                cluster_plans[id_] = read_plan(self._fetch("CLUSTER", "one.cluster.info", id_))
            except (Invalid, Unavailable) as error:
                faults.append(f"The plan of cluster {cluster.text('ID')} is not known. {error}")
        try:
            pools.append(self._fetch("DATASTORE_POOL", "one.datastorepool.info"))
        except (Invalid, Unavailable) as error:
            faults.append(f"The datastores are not known. {error}")
        pools += [
            self._fetch("VM_GROUP_POOL", "one.vmgrouppool.info", _EVERYONES, _ANY, _ANY),
            self._fetch("VM_POOL", "one.vmpool.infoextended", _EVERYONES, _ANY, _ANY, _ANY),
            self._fetch("HOST_POOL", "one.hostpool.info"),
        ]
        cloud = read_cloud(pools, complete=True)
        return replace(cloud, plans=cluster_plans, faults=(*faults, *cloud.faults))

    def readings(self) -> tuple[dict[int, MeasuredUse], dict[int, MeasuredUse]]:
        """The latest measured load of each host and of each VM, which the pools do not hold."""
        hosts = self._fetch("MONITORING_DATA", "one.hostpool.monitoring", _LATEST)
        vms = self._fetch("MONITORING_DATA", "one.vmpool.monitoring", _EVERYONES, _LATEST)
        return usage_by_id(hosts, host_usage), usage_by_id(vms, vm_usage)

    def _fetch(self, root: str, method: str, *arguments: int) -> Element:
        return parse(self._call(method, self._session(), *arguments).encode(), root)

    def _session(self) -> str:
        """Read the file each time, so that a new password needs no restart."""
        try:
            written = self._auth_file.expanduser().read_text("utf-8-sig", errors="replace")
        except OSError as error:
            raise Invalid(
                f"Cannot read OpenNebula's credentials from {self._auth_file}: {error.strerror}."
                " Name a file that holds user:password with --opennebula-auth-file."
            ) from None
        session = written.strip().partition("\n")[0].strip()
        if ":" not in session or not session.isprintable():
            raise Invalid(f"{self._auth_file} must hold one line of UTF-8: user:password.")
        return session

    def _call(self, method: str, *arguments: str | int) -> str:
        try:
            body = self._endpoint.post(xmlrpc.client.dumps(arguments, method).encode())
        except CallFailed as error:
            raise Unavailable(f"OpenNebula {error.message}.") from None
        reply = parse(body, "methodResponse")
        values = reply.findall("params/param/value/array/data/value")
        if len(values) < 2:
            fault = reply.findtext("fault//string") or "the reply holds no result"
            raise Unavailable(f"OpenNebula failed on {method}: {fault[:300]}")
        succeeded, result = ("".join(value.itertext()).strip() for value in values[:2])
        if succeeded != "1":
            raise Unavailable(f"OpenNebula refused {method}: {result[:300]}")
        return result
