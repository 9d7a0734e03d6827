"""Networks, read as blocks, backbone, neck and head, and the files that hold them."""
