from asking import ask

answer = ask("seven")
print(int(answer))
