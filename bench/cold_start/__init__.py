"""The benchmark behind bench/cold."""
