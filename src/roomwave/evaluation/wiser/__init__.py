"""WiSER's protocol: its metrics, tables and figures."""
