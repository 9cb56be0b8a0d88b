"""The key `traces`: tool calls and tokens from the OpenTelemetry spans that an agent exports."""
