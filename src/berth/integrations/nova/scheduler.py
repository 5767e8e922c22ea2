"""A filter and a weigher for nova-scheduler. They need nothing that Nova does not install.

They reach Berth with the address and the credentials in nova.conf's [placement] section. This file
must keep running on Python 3.9, which many Novas have.
"""

import logging
from collections.abc import Iterable
from typing import Any

from keystoneauth1 import exceptions, loading
from nova.scheduler import filters, utils, weights
from oslo_config import cfg

CONF = cfg.CONF
CONF.register_opts(
    [
        cfg.URIOpt("url", help="Berth's address. Default: that of Placement."),
        cfg.FloatOpt("timeout", default=10, min=0.1, help="Seconds to wait for Berth."),
        cfg.FloatOpt(
            "weight_multiplier",
            default=1000,
            min=0,
            help="The weight of soft policies. The default outranks packing, not failed builds.",
        ),
    ],
    group="berth",
)

_log = logging.getLogger(__name__)


class BerthFilter(filters.BaseHostFilter):  # type: ignore[misc]
    """Passes the hosts that the group's rule allows, with one call to Berth for each server."""

    def __init__(self) -> None:
        auth = loading.load_auth_from_conf_options(CONF, "placement")
        self._session = loading.load_session_from_conf_options(CONF, "placement", auth=auth)

    def filter_all(self, filter_obj_list: Iterable[Any], spec_obj: Any) -> list[Any]:
        hosts, group = list(filter_obj_list), _field(spec_obj, "instance_group")
        if not hosts or group is None or utils.request_is_rebuild(spec_obj):
            return hosts
        try:
            reply = self._call_berth(_question(spec_obj, group, hosts))
            tiers = {uuid: rank for rank, tier in enumerate(reply["tiers"]) for uuid in tier}
            if reply["message"]:
                _log.info("Instance %s: %s", spec_obj.instance_uuid, reply["message"])
        except (exceptions.ClientException, ValueError, LookupError, TypeError) as error:
            soft = group.policy.startswith("soft-")
            _log.error(
                "Berth did not say where instance %s may go, so %s host passes: %s",
                spec_obj.instance_uuid,
                "every" if soft else "no",
                error,
            )
            tiers = {host.uuid: 0 for host in hosts if soft}
        for host in hosts:
            host.berth_tier = tiers.get(host.uuid)  # A HostState lives for one request.
        return [host for host in hosts if host.uuid in tiers]

    def host_passes(self, host_state: Any, spec_obj: Any) -> bool:
        return bool(self.filter_all([host_state], spec_obj))

    def _call_berth(self, question: dict[str, Any]) -> Any:
        url = CONF.berth.url or self._placement_url()
        root = url.rstrip("/").removesuffix("/placement")
        return self._session.post(
            f"{root}/berth/v1/nova/filter",
            json=question,
            timeout=CONF.berth.timeout,
            # The call is safe to repeat, and a replica that is restarting answers 503.
            connect_retries=1,
            status_code_retries=2,
            retriable_status_codes=[502, 503, 504],
        ).json()

    def _placement_url(self) -> str:
        options = CONF.placement
        url = options.endpoint_override or self._session.get_endpoint(
            service_type="placement",
            interface=options.valid_interfaces,
            region_name=options.region_name,
        )
        if not url:
            raise ValueError("Placement has no address. Set url in nova.conf's [berth].")
        return str(url)


class BerthWeigher(weights.BaseHostWeigher):  # type: ignore[misc]
    """Ranks hosts as a soft policy likes their domains, from the answer that the filter got."""

    def weight_multiplier(self, host_state: Any) -> float:
        return float(CONF.berth.weight_multiplier)

    def _weigh_object(self, host_state: Any, spec_obj: Any) -> int:
        return -(getattr(host_state, "berth_tier", None) or 0)


def _question(spec: Any, group: Any, hosts: list[Any]) -> dict[str, Any]:
    project = _field(group, "project_id") or spec.project_id
    rules = _field(group, "_rules") or {}
    return {
        "instance": spec.instance_uuid,
        "group": {
            "id": _field(group, "uuid") or spec.get_scheduler_hint("group"),
            "name": _field(group, "name") or "",
            "project": project,
            "user": _field(group, "user_id") or project,
            "policy": group.policy,
            "max_server_per_host": int(rules.get("max_server_per_host", 1)),
            "members": list(_field(group, "members") or ()),
        },
        "providers": [host.uuid for host in hosts if host.uuid],
    }


def _field(versioned: Any, name: str) -> Any:
    """Reading a field that is not set would make Nova try to load it."""
    return getattr(versioned, name) if versioned.obj_attr_is_set(name) else None
