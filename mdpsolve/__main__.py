from mdpsolve.cli import main

main()
