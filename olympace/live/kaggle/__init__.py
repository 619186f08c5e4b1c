"""What a generated Kaggle notebook runs. Each notebook carries its own copy, so none of it is public.

The notebook's process needs only the standard library and the gateway's own packages. The solver runs in
another process, in an environment of its own, so nothing that it installs or suffers reaches the gateway.
"""
