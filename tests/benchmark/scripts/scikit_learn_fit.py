import sys

import pandas as pd
from sklearn.linear_model import LinearRegression

table = pd.read_csv(sys.argv[1])
model = LinearRegression().fit(table.drop(columns="y"), table["y"])
print(model.intercept_, *model.coef_)
