"""The JSON that the service and its client exchange. These modules import pydantic alone."""
