"""The flows that a delivery passes through: sorting, packaging and filing, and the backlog of many days."""
