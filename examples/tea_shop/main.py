from desk import ask, order, total


def main():
    order("tea")
    quote = ask("Price two teas, as JSON")
    print(total(quote))


if __name__ == "__main__":
    main()
