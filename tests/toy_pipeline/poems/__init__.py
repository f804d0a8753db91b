"""A toy pipeline that counts the lines of poems. It shows all that a new pipeline has to write."""
