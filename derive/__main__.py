from derive.cli import run

if __name__ == "__main__":  # a spawned worker imports this too
    run()
