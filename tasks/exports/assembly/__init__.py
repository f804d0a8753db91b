"""From the workers' rows to a file on local disk.

Workers write `parts` into the `scratch` location, and `collector` takes them in. `product_tables` joins and
sorts them, `writing` packs them, and `build` is the result.
"""
