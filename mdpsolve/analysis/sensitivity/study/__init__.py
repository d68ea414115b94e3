"""What happens under some policies as some parameters vary: the work of `analyse --vary`."""
