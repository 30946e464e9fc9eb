# All that the suite, audit, replay and exec need, for a machine on which you are not root. See docs/install.md.
name: srdlab
channels:
  - conda-forge
  - nodefaults
dependencies:
  - c-compiler
  - cmake
  - ninja
  - pkg-config
  - python >=3.11
  - glib
  - isa-l
  - jansson
  - libarchive
  - libpcap
  - zlib
  - rdma-core
variables:
  SRDLAB_INSTALL_NOTHING: "1"
