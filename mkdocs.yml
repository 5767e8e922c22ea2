site_name: Berth
site_description: A scheduler for virtual and bare-metal machines.
strict: true
theme:
  name: readthedocs
  highlightjs: false  # It would be loaded from the network.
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
  - index.md
  - concepts.md
  - Guides:
      - own-tooling.md
      - openstack.md
      - placement.md
      - nova-plugin.md
      - mogan.md
      - opennebula.md
      - external-schedulers.md
  - Topics:
      - failure-domains.md
      - cpu-traits.md
      - agent.md
      - strategies.md
      - plans.md
      - capacity.md
      - dashboard.md
  - Running Berth:
      - operations.md
      - databases.md
      - performance.md
      - architecture.md
  - Reference:
      - files.md
      - reference/commands.md
      - reference/settings.md
      - reference/api.md
