"""kube-scheduler as a peer: etcd, an API server and the scheduler on loopback, and no kubelet.

The scheduler has its default plug-ins and no rate limit. Every pod is pending before it starts, and
it is timed from its first binding to its last.
"""

import json
import secrets
import ssl
import subprocess
import tempfile
import time
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from pathlib import Path

import httpx
import psutil
import tenacity

from benchmarks.booking_work import RACK, TRAIT, Booking, Host, Size, Timing, added, check
from benchmarks.clients import processor_seconds
from tests.support.ports import START_SECONDS, free_port

_PODS = "/api/v1/namespaces/default/pods"


class _Cluster(ExitStack):
    def __init__(self, programs: Path) -> None:
        super().__init__()
        self._programs = programs
        self._folder = Path(self.enter_context(tempfile.TemporaryDirectory()))
        self._token, self._port = secrets.token_hex(), free_port()
        self._certificate = self._folder / "apiserver.crt"  # The API server makes it, and its key.
        self.pids: list[int] = []

    def start_api(self) -> httpx.Client:
        etcd, peer = (f"http://127.0.0.1:{free_port()}" for _ in range(2))
        self._run(
            "etcd",
            data_dir=self._folder / "etcd",
            listen_client_urls=etcd,
            advertise_client_urls=etcd,
            listen_peer_urls=peer,
        )
        key = self._certificate.with_suffix(".key")
        self._run(
            "kube-apiserver",
            etcd_servers=etcd,
            bind_address="127.0.0.1",
            advertise_address="127.0.0.1",
            secure_port=self._port,
            cert_dir=self._folder,
            token_auth_file=self._file("tokens", f"{self._token},peer,1,system:masters"),
            service_account_issuer="unused",
            service_account_key_file=key,
            service_account_signing_key_file=key,
            endpoint_reconciler_type="none",
            disable_admission_plugins="ServiceAccount,TaintNodesByCondition",
            enable_priority_and_fairness="false",
            max_mutating_requests_inflight=0,
        )
        return self._connect()

    def start_scheduler(self) -> None:
        server = f"https://127.0.0.1:{self._port}"
        cluster = {"server": server, "certificate-authority": str(self._certificate)}
        kubeconfig = {
            "clusters": [{"name": "peer", "cluster": cluster}],
            "users": [{"name": "peer", "user": {"token": self._token}}],
            "contexts": [{"name": "peer", "context": {"cluster": "peer", "user": "peer"}}],
            "current-context": "peer",
        }
        self._run(
            "kube-scheduler",
            kubeconfig=self._file("kubeconfig", json.dumps(kubeconfig)),
            kube_api_qps=10**6,
            kube_api_burst=10**6,
            leader_elect="false",
            contention_profiling="false",
            secure_port=0,
        )

    @tenacity.retry(
        stop=tenacity.stop_after_delay(START_SECONDS), wait=tenacity.wait_fixed(0.5), reraise=True
    )
    def _connect(self) -> httpx.Client:
        api = httpx.Client(
            base_url=f"https://127.0.0.1:{self._port}",
            headers={"Authorization": f"Bearer {self._token}"},
            verify=ssl.create_default_context(cafile=self._certificate),
            timeout=START_SECONDS,
            trust_env=False,
        )
        self.callback(api.close)
        for path in "/readyz", "/api/v1/namespaces/default":
            api.get(path).raise_for_status()
        return api

    def _file(self, name: str, text: str) -> Path:
        (self._folder / name).write_text(text)
        return self._folder / name

    def _run(self, program: str, **flags: object) -> None:
        words = [f"--{name.replace('_', '-')}={value}" for name, value in flags.items()]
        command = [self._programs / program, *words]
        process = self.enter_context(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        self.callback(process.kill)
        self.pids.append(process.pid)


def time_bookings(programs: Path, fleet: list[Host], bookings: list[Booking]) -> Timing:
    with _Cluster(programs) as cluster:
        api = cluster.start_api()
        _create(api, "/api/v1/nodes", map(_node, fleet))
        # One pod stands for all that a host already holds.
        held = [(h.name, Booking(f"on-{h.name}", added(h.held), None)) for h in fleet if h.held]
        _create(api, _PODS, [*(_pod(pod, nodeName=on) for on, pod in held), *map(_pod, bookings)])
        version = api.get(_PODS, params={"limit": 1}).json()["metadata"]["resourceVersion"]
        watch = {"watch": 1, "resourceVersion": version, "fieldSelector": "spec.nodeName!="}
        cheapest = {"Accept": "application/vnd.kubernetes.protobuf"}
        with api.stream("GET", _PODS, params=watch, headers=cheapest) as events:
            cluster.start_scheduler()
            bindings = _frames(events.iter_bytes())
            next(bindings)
            processes = list(map(psutil.Process, cluster.pids))
            used, began, count = (
                processor_seconds(processes),
                time.perf_counter(),
                len(bookings) - 1,
            )
            for _ in range(count):
                next(bindings)
            took, used = time.perf_counter() - began, processor_seconds(processes) - used
        pods = api.get(_PODS).json()["items"]
        check(fleet, bookings, {pod["metadata"]["name"]: pod["spec"]["nodeName"] for pod in pods})
    return Timing(count / took, 1000 * used / count)


def _frames(chunks: Iterable[bytes]) -> Iterator[None]:
    """Yield once for each event of a watch. Each starts with its length, in four bytes."""
    unread = b""
    for chunk in chunks:
        unread += chunk
        while len(unread) >= (end := 4 + int.from_bytes(unread[:4])):
            unread = unread[end:]
            yield


def _create(api: httpx.Client, path: str, objects: Iterable[object]) -> None:
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda body: api.post(path, json=body).raise_for_status(), objects))


def _quantities(size: Size) -> dict[str, str]:
    cores, memory, disk = size
    return {"cpu": f"{cores}", "memory": f"{memory}Gi", "ephemeral-storage": f"{disk}Gi"}


def _node(host: Host) -> object:
    labels = {"kubernetes.io/hostname": host.name, RACK: host.rack, TRAIT: str(host.has_trait)}
    status = dict.fromkeys(["capacity", "allocatable"], _quantities(host.size) | {"pods": "250"})
    return {"metadata": {"name": host.name, "labels": labels}, "status": status}


def _pod(booking: Booking, **spec: object) -> object:
    resources = {"requests": _quantities(booking.size)}
    spec["containers"] = [{"name": "guest", "image": "guest", "resources": resources}]
    metadata: dict[str, object] = {"name": booking.name}
    if booking.group:
        members = metadata["labels"] = {"group": booking.group}
        apart = [{"topologyKey": RACK, "labelSelector": {"matchLabels": members}}]
        hard = "requiredDuringSchedulingIgnoredDuringExecution"
        spec |= {"nodeSelector": {TRAIT: "True"}, "affinity": {"podAntiAffinity": {hard: apart}}}
    return {"metadata": metadata, "spec": spec}
