//! HotSpot's options that tune only its own speed or footprint. Ignoring them changes nothing that a program does.

const WORDS: &[&str] = &[
    "-server",
    "-client",
    "-Xnoclassgc",
    "-Xshare:auto",
    "-Xshare:off",
    "-Xshare:on",
    // Only in this direction do they describe what this VM does anyway.
    "-XX:+ShowCodeDetailsInExceptionMessages",
    "-XX:+UseContainerSupport",
    "-XX:+UseCompressedOops",
];

/// `-XX:+Name` and `-XX:-Name`.
const SWITCHES: &[&str] = &[
    "AlwaysPreTouch",
    "AutoCreateSharedArchive",
    "DoEscapeAnalysis",
    "ExplicitGCInvokesConcurrent",
    "OmitStackTraceInFastThrow",
    "OptimizeStringConcat",
    "ParallelRefProcEnabled",
    "PerfDisableSharedMem",
    "SegmentedCodeCache",
    "TieredCompilation",
    "UnlockDiagnosticVMOptions",
    "UnlockExperimentalVMOptions",
    "UseAdaptiveSizePolicy",
    "UseBiasedLocking",
    "UseCompactObjectHeaders",
    "UseCompressedClassPointers",
    "UseG1GC",
    "UseGCOverheadLimit",
    "UseLargePages",
    "UseNUMA",
    "UseParallelGC",
    "UsePerfData",
    "UseSerialGC",
    "UseShenandoahGC",
    "UseStringDeduplication",
    "UseTLAB",
    "UseTransparentHugePages",
    "UseZGC",
    "ZGenerational",
];

/// `-XX:Name=value`.
const SETTINGS: &[&str] = &[
    "AOTCache",
    "CICompilerCount",
    "CompileThreshold",
    "CompressedClassSpaceSize",
    "ConcGCThreads",
    "FreqInlineSize",
    "G1HeapRegionSize",
    "G1ReservePercent",
    "GCTimeRatio",
    "InitialCodeCacheSize",
    "InitiatingHeapOccupancyPercent",
    "MaxGCPauseMillis",
    "MaxHeapFreeRatio",
    "MaxInlineLevel",
    "MaxInlineSize",
    "MaxNewSize",
    "MaxTenuringThreshold",
    "MetaspaceSize",
    "MinHeapFreeRatio",
    "NewRatio",
    "NewSize",
    "ParallelGCThreads",
    "ReservedCodeCacheSize",
    "SharedArchiveFile",
    "SoftRefLRUPolicyMSPerMB",
    "SurvivorRatio",
    "TieredStopAtLevel",
];

pub fn is_ignored(option: &str) -> bool {
    if WORDS.contains(&option) || option.strip_prefix("-Xmn").and_then(crate::size::parse).is_some() {
        return true;
    }
    let Some(flag) = option.strip_prefix("-XX:") else { return false };
    match flag.strip_prefix(['+', '-']) {
        Some(name) => SWITCHES.contains(&name),
        None => flag.split_once('=').is_some_and(|(name, _)| SETTINGS.contains(&name)),
    }
}
