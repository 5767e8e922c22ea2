"""Validation against OpenNebula's own schemas."""

import re
from functools import cache

from lxml import etree

from tests.support.outside import shared


@cache
def _schema(name):
    return etree.XMLSchema(etree.parse(shared(f"data/opennebula-xsd/{name}.xsd")))


def validate(document, schema):
    """The schemas have a namespace that real documents lack, so add it to a copy."""
    spaced = re.sub(">", ' xmlns="http://opennebula.org/XMLSchema">', document, count=1)
    _schema(schema).assertValid(etree.fromstring(spaced))
