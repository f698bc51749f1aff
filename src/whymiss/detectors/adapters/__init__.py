"""One adapter per detector family. Each module has `load(spec, device)` and `adapt(model, spec)`."""
