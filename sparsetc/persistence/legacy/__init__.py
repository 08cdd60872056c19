"""All that is known of earlier versions of the file format."""

# Only models from version 1 hold these, by name and module.
LEGACY_REGULARIZERS = {
    "PrincipalLocalLinear": f"{__name__}._principal",
    "RankKernel": f"{__name__}._table_kernels",
    "WhitenedKernel": f"{__name__}._table_kernels",
}
