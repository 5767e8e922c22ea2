"""`berth follow`."""

import typer

from berth.cli.commands.follow_opennebula import opennebula
from berth.cli.flags import with_option_sets
from berth.cli.following import FollowOptions
from berth.cli.openstack_options import NovaConf, OsCloud
from berth.client import Client
from berth.files.nova_settings import read_nova_settings
from berth.integrations.openstack.cloud import OpenStackCloud
from berth.integrations.openstack.credentials import from_cloud

app = typer.Typer()
app.command()(opennebula)


@app.command()
@with_option_sets
def openstack(options: FollowOptions, os_cloud: OsCloud = None, nova_conf: NovaConf = None) -> None:
    """Keep Berth in step with an OpenStack cloud, which is only read.

    Berth may be that cloud's Placement, or stand beside it.
    """
    settings = read_nova_settings(nova_conf) if nova_conf else None
    # It loads NumPy, which other commands can do without.
    from berth.integrations.openstack.source import OpenStackFollower

    with (
        Client(options.url, options.token) as client,
        OpenStackCloud(from_cloud(os_cloud)) as cloud,
    ):
        if settings:
            client.request("PUT", "nova/settings", settings, into=object)
        options.run(OpenStackFollower(cloud, client, options.period).catch_up)
