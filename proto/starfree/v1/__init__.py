"""The messages and stubs of the gRPC service, generated from `verifier.proto`."""
