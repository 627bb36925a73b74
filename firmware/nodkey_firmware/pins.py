"""GPIO numbers. Every switch goes to ground, against the chip's pull-up."""

UART_TX = 0
UART_RX = 1
ARM = 14  # Normally open.
STOP = 15  # Normally closed, so that a cut wire stops.
LED = 16
MAINTENANCE = 22  # boot.py repeats this number, because it imports no project code.
