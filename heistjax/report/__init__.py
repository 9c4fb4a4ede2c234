"""Every published figure: a module that measures each section, and what writes and checks them."""
