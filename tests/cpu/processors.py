"""Real processors, with the features that LLVM reports for them."""

SSE2 = {"64bit", "cmov", "cx8", "fxsr", "mmx", "sse", "sse2"}
NEHALEM = SSE2 | {"cx16", "crc32", "popcnt", "sahf", "sse3", "ssse3", "sse4.1", "sse4.2"}
SANDY_BRIDGE = NEHALEM | {"aes", "avx", "pclmul", "xsave"}
HASWELL = SANDY_BRIDGE | {"avx2", "bmi", "bmi2", "f16c", "fma", "fsgsbase", "lzcnt", "movbe", "rdrnd"}
SKYLAKE = HASWELL | {"adx", "clflushopt", "prfchw", "rdseed"}
AVX512 = {f"avx512{part}" for part in ("f", "bw", "cd", "dq", "vl")}
ICE_LAKE = {f"avx512{part}" for part in ("vbmi", "vbmi2", "vnni", "ifma", "bitalg", "vpopcntdq")} | {"gfni", "vaes"}
ZEN_2 = SKYLAKE | {"clwb", "clzero", "rdpid", "sha", "sse4a"}
ZEN_4 = ZEN_2 | AVX512 | ICE_LAKE | {"avx512bf16"}
ARM = {"neon", "fp-armv8", "crc", "lse", "aes", "sha2"}

X86_SYSTEMS = ["x86_64-unknown-linux-gnu", "x86_64-apple-darwin", "x86_64-pc-windows-msvc"]
ARM_LINUX, ARM_MACOS, ARM_WINDOWS = "aarch64-unknown-linux-gnu", "arm64-apple-darwin", "aarch64-pc-windows-msvc"

# By LLVM's name: the systems, the features, and the vector width that it should get.
PROCESSORS = {
    "k8": (X86_SYSTEMS[:1], SSE2, 128),
    "sandybridge": (X86_SYSTEMS[:1], SANDY_BRIDGE, 128),
    "haswell": (X86_SYSTEMS, HASWELL, 256),
    "skylake": (X86_SYSTEMS, SKYLAKE, 256),
    "skylake-avx512": (X86_SYSTEMS[:1], SKYLAKE | AVX512, 256),
    "sapphirerapids": (X86_SYSTEMS, SKYLAKE | AVX512 | ICE_LAKE | {"avx512bf16", "avx512fp16", "avxvnni"}, 512),
    "znver2": (X86_SYSTEMS, ZEN_2, 256),
    "znver3": (X86_SYSTEMS, ZEN_2 | {"vaes"}, 256),
    "znver4": (X86_SYSTEMS, ZEN_4, 512),
    "znver5": (X86_SYSTEMS, ZEN_4 | {"avx512vp2intersect", "avxvnni"}, 512),
    # As in a virtual machine that hides what its name promises.
    "unheard-of": (X86_SYSTEMS[:1], HASWELL - {"bmi", "bmi2", "fma", "lzcnt", "movbe"}, 256),
    "apple-m1": ([ARM_MACOS, ARM_LINUX], set(), 128),
    "apple-m4": ([ARM_MACOS], set(), 128),
    "neoverse-n1": ([ARM_LINUX], ARM, 128),
    "neoverse-v1": ([ARM_LINUX], ARM, 128),
    "neoverse-v2": ([ARM_LINUX], ARM | {"sve", "sve2"}, 128),
    "oryon-1": ([ARM_LINUX, ARM_WINDOWS], ARM, 128),
}
