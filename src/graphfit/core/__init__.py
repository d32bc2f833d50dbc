"""The data model: graphs, certificates, input checks and saved files."""
