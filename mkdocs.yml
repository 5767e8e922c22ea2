site_name: Berth
site_description: A scheduler for virtual and bare-metal machines.
strict: true
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the network.
extra_css: [manual.css]
markdown_extensions:
  - toc: {permalink: true}
  - pymdownx.highlight: {use_pygments: false}
  - pymdownx.superfences  # Code blocks inside numbered steps.
validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn
nav:
  - Start:
      - index.md
      - concepts.md
      - dashboard.md
  - Your own tooling:
      - own-tooling.md
      - files.md
      - running-fleets.md
      - external-schedulers.md
      - plugins.md
  - OpenStack and OpenNebula:
      - running-openstack.md
      - placement.md
      - Nova plug-in: nova-plugin.md
      - openstack.md
      - Nova's specs: nova-specs.md
      - mogan.md
      - opennebula.md
  - Scheduling:
      - failure-domains.md
      - cpu-traits.md
      - numa.md
      - strategies.md
      - plans.md
      - applying.md
      - capacity.md
      - Measured load: load.md
      - autopilot.md
  - Running Berth:
      - operations.md
      - tenants.md
      - databases.md
      - agent.md
      - performance.md
  - Reference:
      - reference/commands.md
      - reference/settings.md
      - HTTP API: reference/api.md
      - architecture.md
