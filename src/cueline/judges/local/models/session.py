"""Runs a converted graph on onnxruntime."""

import atexit
import os
import threading
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

# onnxruntime reports usage to its maker unless this is set before it is imported.
os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
import onnxruntime  # type: ignore[import-untyped]


class Session:
    """Safe to share between threads."""

    def __init__(self, graph: Path) -> None:
        onnxruntime.disable_telemetry_events()
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 4  # Faults are raised, so they need not be printed too.
        # Busy waiting would take the CPU from the agent under test.
        options.add_session_config_entry("session.intra_op.allow_spinning", "0")
        self._session = onnxruntime.InferenceSession(graph, options, providers=["CPUExecutionProvider"])
        self._run_options = onnxruntime.RunOptions()
        # One run already uses every core. More at once would only take more memory.
        self._running = threading.Lock()
        atexit.register(self._stop)

    def run(self, **inputs: NDArray[Any]) -> list[NDArray[Any]]:
        """All of the graph's outputs."""
        with self._running:
            return list(self._session.run(None, inputs, self._run_options))

    def _stop(self) -> None:
        """A daemon thread that is still inside onnxruntime when Python exits, as after Ctrl-C, aborts the process."""
        self._run_options.terminate = True
        self._running.acquire(timeout=5)
