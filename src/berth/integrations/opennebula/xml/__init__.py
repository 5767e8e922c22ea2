"""Reading OpenNebula's XML documents and its XML-RPC API."""
