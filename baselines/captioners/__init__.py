"""The OVT paper's rivals to VTGen, which emit a sequence. docs/captioners.md lists the gaps that we filled."""
