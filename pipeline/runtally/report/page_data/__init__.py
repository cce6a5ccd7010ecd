"""The columnar data that the page embeds. Its script filters and sums it, and applies no counting rule."""
