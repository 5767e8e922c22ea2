"""The inventory exports of other systems, each known by its header."""

from collections.abc import Iterable

from berth.files.exports import netbox, openstack, rvtools
from berth.files.exports.export import Export
from berth.files.table import word

EXPORTS = (
    rvtools.HOSTS,
    rvtools.SERVERS,
    openstack.HYPERVISORS,
    openstack.SERVERS,
    openstack.FLAVORS,
    netbox.DEVICES,
)


def export_with(headings: Iterable[str]) -> Export | None:
    words = set(map(word, headings))
    return next((export for export in EXPORTS if export.matches(words)), None)
