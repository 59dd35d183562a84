"""The viewer: figures, pages and exports of a resource."""
