"""The features of libvirt's x86 CPU models. Written by scripts/cpu-models: do not edit.

An entry is a name, a vendor, an earlier model to start from, and the changes to that.
"""

TABLE = """
486 - - +fpu +pse +vme
pentium - 486 +cx8 +de +mce +mmx +msr +tsc
pentium2 - pentium +cmov +fxsr +mca +mtrr +pae +pat +pge +pse36 +sep
pentium3 - pentium2 +sse
pentiumpro - pentium3 +apic +sse2 -mca -mtrr -pse36 -vme
coreduo Intel pentium3 +apic +clflush +monitor +nx +pni +sse2 -pse36
n270 Intel coreduo +ssse3
core2duo Intel n270 +lm +pse36 +syscall
qemu32 - pentiumpro +pni
kvm32 - coreduo +pse36 -monitor -nx -vme
cpu64-rhel5 - core2duo -monitor -ssse3 -vme
cpu64-rhel6 - cpu64-rhel5 +cx16 +lahf_lm
qemu64 - cpu64-rhel5 +cx16 +svm
kvm64 - cpu64-rhel5 +cx16
Conroe Intel cpu64-rhel5 +lahf_lm +ssse3
Penryn Intel cpu64-rhel6 +sse4.1 +ssse3
Nehalem Intel Penryn +popcnt +sse4.2
Nehalem-IBRS Intel Nehalem +spec-ctrl
Westmere Intel Nehalem +aes
Westmere-IBRS Intel Nehalem-IBRS +aes
SandyBridge Intel Westmere +avx +pclmuldq +rdtscp +tsc-deadline +x2apic +xsave
SandyBridge-IBRS Intel SandyBridge +spec-ctrl
IvyBridge Intel SandyBridge +erms +f16c +fsgsbase +rdrand +smep +vme
IvyBridge-IBRS Intel IvyBridge +spec-ctrl
Haswell-noTSX Intel SandyBridge +avx2 +bmi1 +bmi2 +erms +fma +fsgsbase +invpcid +movbe +pcid +smep
Haswell-noTSX-IBRS Intel Haswell-noTSX +spec-ctrl
Haswell Intel Haswell-noTSX +hle +rtm
Haswell-IBRS Intel Haswell +spec-ctrl
Broadwell-noTSX Intel Haswell-noTSX +3dnowprefetch +adx +rdseed +smap
Broadwell-noTSX-IBRS Intel Broadwell-noTSX +spec-ctrl
Broadwell Intel Broadwell-noTSX +hle +rtm
Broadwell-IBRS Intel Broadwell +spec-ctrl
Skylake-Client Intel Broadwell +abm +arat +f16c +mpx +rdrand +vme +xgetbv1 +xsavec +xsaveopt
Skylake-Client-IBRS Intel Skylake-Client +spec-ctrl
Skylake-Client-noTSX-IBRS Intel Skylake-Client-IBRS -hle -rtm
Skylake-Server Intel Skylake-Client +avx512bw +avx512cd +avx512dq +avx512f +avx512vl +clwb +pdpe1gb
Skylake-Server-IBRS Intel Skylake-Server +spec-ctrl
Skylake-Server-noTSX-IBRS Intel Skylake-Server-IBRS -hle -rtm
Cascadelake-Server Intel Skylake-Server-IBRS +avx512vnni +clflushopt +ssbd
Cascadelake-Server-noTSX Intel Cascadelake-Server -hle -rtm
Icelake-Client Intel Skylake-Client-IBRS +avx512-vpopcntdq +avx512bitalg +avx512vbmi +avx512vbmi2
  +avx512vnni +gfni +pku +ssbd +umip +vaes +vpclmulqdq +wbnoinvd
Icelake-Client-noTSX Intel Icelake-Client -hle -rtm
Icelake-Server Intel Icelake-Client +avx512bw +avx512cd +avx512dq +avx512f +avx512vl +clflushopt
  +clwb +la57 +pdpe1gb
Icelake-Server-noTSX Intel Icelake-Server -hle -rtm
Cooperlake Intel Cascadelake-Server +arch-capabilities +avx512-bf16 +ibrs-all +mds-no +pku
  +pschange-mc-no +rdctl-no +skip-l1dfl-vmentry +stibp +taa-no -mpx
Snowridge Intel IvyBridge-IBRS +3dnowprefetch +arat +arch-capabilities +cldemote +clflushopt +clwb
  +core-capability +gfni +movbe +movdir64b +movdiri +pdpe1gb +rdseed +sha-ni +smap
  +split-lock-detect +ssbd +umip +xgetbv1 +xsavec +xsaveopt -avx -f16c
athlon AMD pentium3 +3dnow +3dnowext +apic +mmxext +sse2 -mca
phenom AMD cpu64-rhel5 +3dnow +3dnowext +fxsr_opt +mmxext +monitor +svm
Opteron_G1 AMD cpu64-rhel5
Opteron_G2 AMD cpu64-rhel6 +rdtscp +svm
Opteron_G3 AMD Opteron_G2 +abm +misalignsse +popcnt +sse4a
Opteron_G4 AMD SandyBridge +3dnowprefetch +abm +fma4 +misalignsse +pdpe1gb +sse4a +svm +xop
  -tsc-deadline -x2apic
Opteron_G5 AMD Opteron_G4 +f16c +fma +tbm
EPYC AMD Skylake-Client-noTSX-IBRS +clflushopt +cr8legacy +fxsr_opt +misalignsse +mmxext +osvw
  +pdpe1gb +sha-ni +sse4a +svm -erms -invpcid -mpx -pcid -spec-ctrl -tsc-deadline -x2apic
EPYC-IBPB AMD EPYC +ibpb
EPYC-Rome AMD EPYC-IBPB +amd-stibp +clwb +clzero +npt +nrip-save +perfctr_core +rdpid +umip
  +wbnoinvd +xsaveerptr
EPYC-Milan AMD EPYC-Rome +amd-ssbd +erms +fsrm +ibrs +invpcid +pcid +pku +svme-addr-chk +xsaves
Dhyana Hygon EPYC-IBPB -aes -pclmuldq -sha-ni
486-v1 - 486
pentium-v1 - pentium
pentium2-v1 - pentium2
pentium3-v1 - pentium3
coreduo-v1 Intel coreduo
n270-v1 Intel n270
core2duo-v1 Intel core2duo
qemu32-v1 - qemu32
kvm32-v1 - kvm32
qemu64-v1 - qemu64
kvm64-v1 - kvm64
Conroe-v1 Intel Conroe
Penryn-v1 Intel Penryn
Nehalem-v1 Intel Nehalem
Nehalem-v2 Intel Nehalem-IBRS
Westmere-v1 Intel Westmere
Westmere-v2 Intel Westmere-IBRS
SandyBridge-v1 Intel SandyBridge
SandyBridge-v2 Intel SandyBridge-IBRS
IvyBridge-v1 Intel IvyBridge
IvyBridge-v2 Intel IvyBridge-IBRS
Haswell-v1 Intel Haswell
Haswell-v2 Intel Haswell-noTSX
Haswell-v3 Intel Haswell-IBRS
Haswell-v4 Intel Haswell-noTSX-IBRS
Broadwell-v1 Intel Broadwell
Broadwell-v2 Intel Broadwell-noTSX
Broadwell-v3 Intel Broadwell-IBRS
Broadwell-v4 Intel Broadwell-noTSX-IBRS
Skylake-Client-v1 Intel Skylake-Client -mpx
Skylake-Client-v2 Intel Skylake-Client-IBRS -mpx
Skylake-Client-v3 Intel Skylake-Client-noTSX-IBRS -mpx
Skylake-Client-v4 Intel Skylake-Client-v3 +xsaves
Skylake-Server-v1 Intel Skylake-Server -mpx
Skylake-Server-v2 Intel Skylake-Server-IBRS -mpx
Skylake-Server-v3 Intel Skylake-Server-noTSX-IBRS -mpx
Skylake-Server-v4 Intel Skylake-Server-v3 +pku
Skylake-Server-v5 Intel Skylake-Server-v4 +xsaves
Cascadelake-Server-v1 Intel Cascadelake-Server -mpx
Cascadelake-Server-v2 Intel Cooperlake -avx512-bf16 -pschange-mc-no -stibp -taa-no
Cascadelake-Server-v3 Intel Cascadelake-Server-noTSX -mpx
Cascadelake-Server-v4 Intel Cascadelake-Server-v2 -hle -rtm
Cascadelake-Server-v5 Intel Cascadelake-Server-v4 +xsaves
Icelake-Server-v1 Intel Icelake-Server -mpx
Icelake-Server-v2 Intel Icelake-Server-noTSX -mpx
Icelake-Server-v3 Intel Icelake-Server-v2 +arch-capabilities +ibrs-all +mds-no +pschange-mc-no
  +rdctl-no +skip-l1dfl-vmentry +taa-no
Icelake-Server-v4 Intel Icelake-Server-v3 +avx512ifma +fsrm +rdpid +sha-ni
Icelake-Server-v5 Intel Icelake-Server-v4 +xsaves
Icelake-Server-v6 Intel Icelake-Server-v5
Icelake-Server-v7 Intel Icelake-Server-v5 +hle +rtm
Cooperlake-v1 Intel Cooperlake
Cooperlake-v2 Intel Cooperlake +xsaves
Snowridge-v1 Intel Snowridge
Snowridge-v2 Intel Snowridge
Snowridge-v3 Intel Snowridge +xsaves
Snowridge-v4 Intel Snowridge-v3 -core-capability -split-lock-detect
SapphireRapids Intel Icelake-Server-v7 +amx-bf16 +amx-int8 +amx-tile +avx-vnni +avx512-bf16
  +avx512-fp16 +bus-lock-detect +fsrc +fsrs +fzrm +serialize +tsx-ldtrk +xfd
SapphireRapids-v1 Intel SapphireRapids
SapphireRapids-v2 Intel SapphireRapids +fbsdp-no +psdp-no +sbdr-ssdp-no
SapphireRapids-v3 Intel SapphireRapids-v2 +cldemote +movdir64b +movdiri +ss +tsc_adjust
GraniteRapids Intel SapphireRapids-v2 +amx-fp16 +mcdt-no +pbrsb-no +prefetchiti
GraniteRapids-v1 Intel GraniteRapids
GraniteRapids-v2 Intel SapphireRapids-v3 +amx-fp16 +avx10 +avx10-128 +avx10-256 +avx10-512 +mcdt-no
  +pbrsb-no +prefetchiti
SierraForest Intel Icelake-Server-v5 +avx-ifma +avx-ne-convert +avx-vnni +avx-vnni-int8
  +bus-lock-detect +cmpccxadd +fbsdp-no +fsrs +mcdt-no +pbrsb-no +psdp-no +sbdr-ssdp-no +serialize
  -avx512-vpopcntdq -avx512bitalg -avx512bw -avx512cd -avx512dq -avx512f -avx512ifma -avx512vbmi
  -avx512vbmi2 -avx512vl -avx512vnni -la57 -taa-no
SierraForest-v1 Intel SierraForest
Denverton Intel Snowridge-v4 +mpx +rdctl-no +skip-l1dfl-vmentry -cldemote -clwb -gfni -movdir64b
  -movdiri -umip -xsaves
Denverton-v1 Intel Denverton
Denverton-v2 Intel Denverton -mpx
Denverton-v3 Intel Denverton-v2 +xsaves
KnightsMill Intel Skylake-Client-v3 +avx512-4fmaps +avx512-4vnniw +avx512-vpopcntdq +avx512cd
  +avx512er +avx512f +avx512pf +pdpe1gb +ss -invpcid -pcid -smap -spec-ctrl -xgetbv1 -xsavec
KnightsMill-v1 Intel KnightsMill
athlon-v1 AMD athlon
phenom-v1 AMD phenom
Opteron_G1-v1 AMD cpu64-rhel5
Opteron_G2-v1 AMD Opteron_G2
Opteron_G3-v1 AMD Opteron_G3
Opteron_G4-v1 AMD Opteron_G4
Opteron_G5-v1 AMD Opteron_G5
EPYC-v1 AMD EPYC
EPYC-v2 AMD EPYC-IBPB
EPYC-v3 AMD EPYC-IBPB +clzero +npt +nrip-save +perfctr_core +xsaveerptr +xsaves
EPYC-v4 AMD EPYC-v3
EPYC-Rome-v1 AMD EPYC-Rome
EPYC-Rome-v2 AMD EPYC-Rome +amd-ssbd +ibrs +xsaves
EPYC-Rome-v3 AMD EPYC-Rome-v2
EPYC-Rome-v4 AMD EPYC-Rome-v2 -xsaves
EPYC-Milan-v1 AMD EPYC-Milan
EPYC-Milan-v2 AMD EPYC-Milan +amd-psfd +lfence-always-serializing +no-nested-data-bp
  +null-sel-clr-base +stibp-always-on +vaes +vpclmulqdq
EPYC-Genoa AMD EPYC-Milan-v2 +auto-ibrs +avx512-bf16 +avx512-vpopcntdq +avx512bitalg +avx512bw
  +avx512cd +avx512dq +avx512f +avx512ifma +avx512vbmi +avx512vbmi2 +avx512vl +avx512vnni +gfni
  +la57 +vnmi
EPYC-Genoa-v1 AMD EPYC-Genoa
Dhyana-v1 Hygon Dhyana
Dhyana-v2 Hygon Dhyana +npt +nrip-save +xsaves
"""
