"""IS-GGT (Kundu and Aakur), written from the paper. docs/scene-graph-models.md lists the gaps that we filled."""
