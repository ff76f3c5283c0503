"""`python -m torch_divv3 --profile`: would accelerate() help this program, and where?"""
