"""From an issue's folder to its SIPs: survey it, read its pages, plan, and carry the plan out."""
