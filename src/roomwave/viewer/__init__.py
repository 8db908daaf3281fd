"""The browser view: a server on loopback that only calls the library, and the page in `static`."""
