"""Run strategies against a cassette: meter every call, replay what is there, record what is not."""
