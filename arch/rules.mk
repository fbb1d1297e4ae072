# The folder of the processor that cordon is built for. The headers here choose the same one.

ARCHITECTURE := x86_64
