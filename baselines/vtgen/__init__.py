"""VTGen (Qiu et al.), written from the paper. docs/models.md lists the gaps that we filled."""
