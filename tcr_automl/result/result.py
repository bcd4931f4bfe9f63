class Result:
    def __init__(self,o): self.outcome=o
