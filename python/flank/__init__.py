"""Tool-wear monitoring that runs inside a machine controller."""
