"""The Prefect flows."""

from er_core.lifeline import tie_to_runner

tie_to_runner()  # Prefect's runner offers no other way into the process that it starts for a flow
