"""nova.conf means to Berth what it means to oslo.config."""

import pytest
from oslo_config import cfg

from berth.files.nova_conf import NovaConf
from berth.model.errors import Invalid

TEXT = """\
[DEFAULT]
my_ip = 10.0.0.7
_odd = 1
[Placement]
region_name = One
auth_url = http://$my_ip:5000/$region_name
password = "pa$$word\\$ ; #1 "
username: ${libvirt.virt_type}
[libvirt]
virt_type = qemu
cpu_models = Skylake,
  Haswell
[pci]
alias = {"name": "a"}
alias = {"name": "$my_ip"}
report_in_placement = Yes
"""


def test_values_are_those_that_oslo_config_gives(tmp_path):
    path, folder = tmp_path / "nova.conf", tmp_path / "nova.conf.d"
    folder.mkdir()
    path.write_text(TEXT)
    (folder / "20.conf").write_text("[libvirt]\nvirt_type = kvm\n[pci]\nalias = b\n")
    (folder / "10.conf").write_text("[libvirt]\nvirt_type = lxc\n")
    (folder / "30.conf.old").write_text("[libvirt]\nvirt_type = xen\n")
    oslo = cfg.ConfigOpts()
    oslo.register_opt(cfg.StrOpt("my_ip"))
    names = "region_name", "auth_url", "password", "username"
    oslo.register_opts(map(cfg.StrOpt, names), "placement")
    oslo.register_opts([cfg.StrOpt("virt_type"), cfg.ListOpt("cpu_models")], "libvirt")
    oslo.register_opts([cfg.MultiStrOpt("alias"), cfg.BoolOpt("report_in_placement")], "pci")
    oslo([], default_config_files=[str(path)], default_config_dirs=[str(folder)], use_env=False)

    for nova in NovaConf([path]), NovaConf([path, folder]):
        assert nova.section("placement") == dict(oslo.placement)
        assert nova.get("placement", "password") == "pa$word$ ; #1 "
        assert nova.get("libvirt", "virt_type") == oslo.libvirt.virt_type == "kvm"
        assert nova.items("libvirt", "cpu_models") == oslo.libvirt.cpu_models
        assert nova.every("pci", "alias") == oslo.pci.alias
        assert nova.flag("pci", "report_in_placement") is True
        assert nova.get("libvirt", "my_ip") is None


@pytest.mark.parametrize(
    ("line", "cause"),
    [("password = a$secret", r"write \$\$"), ("password = secret$password", "refers to itself")],
)
def test_a_value_that_cannot_be_substituted_is_named_but_not_quoted(tmp_path, line, cause):
    (tmp_path / "nova.conf").write_text(f"[placement]\n{line}\n")
    with pytest.raises(Invalid, match=rf"\[placement\] password .*{cause}") as raised:
        NovaConf([tmp_path / "nova.conf"]).get("placement", "password")
    assert "secret" not in str(raised.value)
