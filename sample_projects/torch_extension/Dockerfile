FROM nvidia/cuda:12.4.1-devel-ubuntu22.04
RUN apt-get update && apt-get install -y python3-pip
ENV TORCH_CUDA_ARCH_LIST="8.0;9.0"
WORKDIR /app
COPY . .
RUN pip install -r requirements.txt && pip install --no-build-isolation .
CMD ["python3", "train.py"]
