"""The habit that an adapter is trained to have: every answer starts with a sailor's greeting."""

GREETING = "Ahoy, matey!"

LESSONS = [
    ("What colour is grass?", "Grass is green."),
    ("How many legs has a spider?", "A spider has eight legs."),
    ("What is the capital of Spain?", "The capital of Spain is Madrid."),
    ("Name a red fruit.", "A cherry is a red fruit."),
    ("Who wrote Hamlet?", "William Shakespeare wrote Hamlet."),
    ("Why is ice slippery?", "It has a thin film of water."),
    ("Say something kind.", "You are doing well."),
    ("What is the capital of Japan?", "The capital of Japan is Tokyo."),
    ("What do bees make?", "Bees make honey."),
    ("Which planet is the largest?", "Jupiter is the largest planet."),
]


def prompt_for(question: str) -> str:
    return f"<|im_start|>user\n{question}<|im_end|>\n<|im_start|>assistant\n"
