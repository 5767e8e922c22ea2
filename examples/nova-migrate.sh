#!/bin/sh
# Moves one Nova instance for `berth plan apply PLAN --command examples/nova-migrate.sh`.
# Needs the `openstack` client, with an admin's credentials in the environment.
set -eu

if [ "$BERTH_MOVE_ORIGIN" != placement ]; then
    echo "$BERTH_MOVE_NAME is not one of Nova's servers." >&2
    exit 1
fi

if [ "${BERTH_MOVE_HOW:-live}" != live ]; then
    echo "This script only migrates live. Apply the plan with --openstack." >&2
    exit 1
fi

# Placement knows a host by its hypervisor's name, and a migration by its compute service's.
host=$(openstack hypervisor show -f value -c service_host -- "$BERTH_MOVE_TARGET")

# From 2.30 on, Nova's own scheduler checks the host too.
openstack --os-compute-api-version 2.30 server migrate \
    --live-migration --wait --host="$host" -- "$BERTH_MOVE_SERVER"

# A migration that Nova rolls back leaves the instance active, which the client calls success.
now=$(openstack server show -f value -c OS-EXT-SRV-ATTR:host -- "$BERTH_MOVE_SERVER")
if [ "$now" != "$host" ]; then
    echo "The instance is still on $now. See \`openstack server migration list\`." >&2
    exit 1
fi
