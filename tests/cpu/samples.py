"""Real machines and libvirt's named models, with their model-labelled traits."""

import json

from tests.support.outside import shared

SAMPLES = (
    "amd-rome.domcapabilities.xml",
    "amd-zen3.cpuinfo",
    "aws-graviton3.cpuinfo",
    "ibm-power9.cpuinfo",
    "ibm-s390x.cpuinfo",
    "intel-ivybridge.cpuinfo",
    "intel-sapphirerapids.cpuinfo",
    "intel-skylake.capabilities.xml",
    "vm-guest-pentium-g640.cpuinfo",
)


def sample(name):
    return shared(f"data/cpu/samples/{name}")


def expected_sample(name):
    return json.loads(sample("expected.json").read_text())["samples"][name]


def expected_models():
    return json.loads(shared("data/cpu/models.json").read_text())["models"]
